// The values of a program's formulas in one row, and the number of that row.
#from "lib/types.wgsl" import stored
struct Evaluated {
    number: u32,
#for v in formula.results
    ${v.name}: ${stored(v.type.bits)},
    ${v.name}_valid: bool,
#endfor
}
