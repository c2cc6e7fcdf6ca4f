// Renumbers the data buffers that `views` of several chunks name, to index one joint list.
#include "lib/map.wgsl"
#include "lib/chunks.wgsl"

fn value(row: u32) -> vec4<u32> {
    var view = views_get(row);
    if view.x > 12u {
        view.z += u32(chunk_shift(row));
    }
    return view;
}
