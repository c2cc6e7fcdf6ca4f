// `evaluate(row)` of a fused kernel, whose body src/formula/emit.rs writes. Literals and comparison
// operators are parameters, so they compile nothing new.
#if formula.hardware_f64
enable wgpu_f64;
#endif
#include "lib/rows.wgsl"
#include "lib/program/functions.wgsl"
#include "lib/program/evaluated.wgsl"

#for index in range(formula.constants)
param k${index}: vec4<u32>;
#endfor
#for c in columns
param ${c.name}_last: u32;
#endfor

// The software adapter looks for branches that depend on parameters alone, in time that is
// exponential in the depth of their arithmetic. So on that adapter a literal is made to look as if
// it depended on the row.
fn parameter(words: vec4<u32>, row: u32) -> vec4<u32> {
    return words${" | vec4(u32(row >= params.rows))" if formula.software else ""};
}

fn evaluate(row: u32) -> Evaluated {
${formula.body}
}
