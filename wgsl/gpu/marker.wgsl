// The last launch of every submission. Records that it ran, and the newest one that did not.

struct Marker {
    finished: u64,
    lost: u64,
}

param submission: u64;
var<storage, read_write> marker: Marker;

@compute @workgroup_size(1)
fn main() {
    if marker.finished + 1lu != params.submission {
        marker.lost = params.submission - 1lu;
    }
    marker.finished = params.submission;
}
