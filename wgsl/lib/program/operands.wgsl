// `evaluate(row)` in either tier, for a kernel that `Program::visit` runs. The values are computed
// here if the kernel is fused, and otherwise loaded from where the interpreter has stored them.
#if formula.stored is not defined
#include "lib/program/fused.wgsl"
#else
#include "lib/rows.wgsl"
#include "lib/program/slots.wgsl"
#include "lib/program/evaluated.wgsl"

#for v in formula.results
param ${v.name}_column: vec4<u32>;
#endfor

fn evaluate(row: u32) -> Evaluated {
    var evaluated: Evaluated;
    evaluated.number = params.first_row + row;
#for v in formula.results
    let ${v.name} = load_column(params.${v.name}_column, array<u32, ROWS>(row));
    evaluated.${v.name} = as${[v.type.bits, 32] | max}(${v.name}.values[0]);
    evaluated.${v.name}_valid = is_valid(${v.name}, 0u);
#endfor
    return evaluated;
}
#endif
