// Writes a batch's rows to the column, from row `first_written` on. Each row looks up its page, its
// rank among the page's values, and then its bytes, through the dictionary if there is one.
// `conversion` turns those bytes into a value.
#set writes = []
#include "lib/map.wgsl"
#include "lib/parquet/pages.wgsl"

// Rows of the column that are adjacent rows of a page.
struct Span {
    end_row: u32,
    page: u32,
    // Added, wrapping, to a row of the column.
    shift: u32,
}

param first_written: u32;
param span_count: u32;
// The bytes of a value, or 0 if they vary.
param width: u32;
var<storage, read> spans: array<Span>;
// For a narrow column: a number that is not within `span` above `least` sets `exceeded`.
param is_bounded: u32;
param least: u64;
param span: u64;
var<storage, read_write> exceeded: atomic<u32>;

struct Row {
    page: u32,
    index: u32,
    is_valid: bool,
}

fn find(row: u32) -> Row {
    var low = 0u;
    var high = params.span_count - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if spans[middle].end_row <= params.first_row + row { low = middle + 1u; } else { high = middle; }
    }
    let page = spans[low].page;
    let page_row = params.first_row + row + spans[low].shift;
#if out.nullable
    if pages[page].levels != NO_LEVELS {
        let marks = slots[pages[page].first_word + page_row / 32u];
        return Row(page, marks.y + countOneBits(extractBits(marks.x, 0u, page_row % 32u)), ((marks.x >> (page_row % 32u)) & 1u) == 1u);
    }
#endif
    return Row(page, page_row, true);
}

fn run_value(page: Page, index: u32) -> u32 {
    let run = run_at(page, run_of(page, index));
    if run.is_packed {
        return load_bits(run.payload, u64(index - run.first) * u64(page.width), page.width);
    }
    return run.payload;
}

fn code(row: Row) -> u32 {
    let dictionary_index = run_value(pages[row.page], row.index);
    if dictionary_index >= pages[row.page].entries {
        fail(BAD_CODE, row.page);
        return 0u;
    }
    return dictionary_index;
}

// The address and length of a value's bytes. A value that is not wholly within the page counts as
// empty.
fn place_of(row: Row) -> vec2<u32> {
    let page = pages[row.page];
    var address = u64(select(page.start, page.text, page.encoding == SPLIT)) + u64(row.index) * u64(params.width);
    var length = params.width;
    if params.width == 0u || page.encoding == DELTA_BYTES || page.encoding == DELTA_LENGTHS {
        let listed = listed_place(page, row.index);
        address = u64(listed.x);
        length = listed.y;
    }
    if address < u64(page.text) || address + u64(length) > u64(page.text_end) || (params.width > 0u && length != params.width) {
        fail(BAD_VALUES, row.page);
        return vec2(page.text, 0u);
    }
    return vec2(u32(address), length);
}

fn bytes_of(place: vec2<u32>, at: u32) -> u32 {
    return low_bytes(load32(place.x + at), left(at, place.y));
}

fn narrowed(value: vec4<u32>) -> Out {
#if out.bits == 128
    return value;
#else
#if out.bits >= 32
    if params.is_bounded != 0u && (any(value.zw != vec2(sign_fill(value.y))) || join64(value.x, value.y) - params.least > params.span) {
        atomicStore(&exceeded, 1u);
    }
#endif
    return Out(join64(value.x, value.y) & ${2 ** out.bits - 1}lu);
#endif
}

fn converted(row: Row) -> Out {
#if conversion == "bit"
    let page = pages[row.page];
    if page.encoding == RUNS {
        return run_value(page, row.index) & 1u;
    }
    if row.index / 8u >= left(page.start, page.end) {
        fail(BAD_VALUES, row.page);
    }
    return load_bits(page.start, u64(row.index), 1u);
#elif conversion == "number"
    var halves = vec2(0u);
    if pages[row.page].encoding == DELTA_NUMBERS {
        halves = slots[pages[row.page].slots + row.index];
    } else {
        halves = split64(load64(place_of(row).x));
    }
    let high = select(sign_fill(halves.x), halves.y, params.width == 8u);
    return narrowed(vec4(halves.x, high, vec2(sign_fill(high))));
#elif conversion in ["int96", "capped_int96"]
#set ticks_per_day = 86400000000000 // tick
#set max_days = 9223372036854775807 // ticks_per_day
    // Nanoseconds of the day, and then the Julian day. Both are signed, and the division rounds down.
    let address = place_of(row).x;
    let julian = load32(address + 8u);
    let nanoseconds = load64(address);
    let negative = 0lu - (nanoseconds >> 63u);
    var days = join64(julian, sign_fill(julian)) - 2440588lu;
    var within = ((nanoseconds ^ negative) / ${tick}lu) ^ negative;
#if conversion == "int96"
    // The earliest times that fit are in a day whose start does not, so they count back from its end.
    let before_1970 = days >> 63u;
    days += before_1970;
    within -= before_1970 * ${ticks_per_day}lu;
#endif
    let midnight = days * ${ticks_per_day}lu;
    let time = midnight + within;
    // A sum overflows if its sign is that of neither term.
    if days + ${max_days}lu > ${2 * max_days}lu || (((midnight ^ time) & (within ^ time)) >> 63u) == 1lu {
#if conversion == "int96"
        fail(BAD_TIME, row.page);
#endif
        return 0x7ffffffffffffffflu;
    }
    return time;
#elif conversion == "big_endian"
    let place = place_of(row);
    let sign = select(0u, sign_fill(load8(place.x) << 24u), place.y > 0u);
    var limbs = vec4(0u);
#for i in range(4)
    let bits${i} = 8u * min(left(${4 * i}u, place.y), 4u);
    limbs[${i}] = insertBits(sign, swap_bytes(load32(place.x + place.y - ${4 * i + 4}u)), 0u, bits${i});
#endfor
    return narrowed(limbs);
#elif conversion == "view"
    let place = place_of(row);
    if place.y <= 12u {
        return vec4(place.y, bytes_of(place, 0u), bytes_of(place, 4u), bytes_of(place, 8u));
    }
    let address = pages[row.page].heap_shift + u64(place.x);
    return vec4(place.y, load32(place.x), u32(address >> 30u), u32(address) & 0x3fffffffu);
#else
    return pages[row.page].first_code + code(row);
#endif
}

fn value(at: u32) -> Out {
    if params.first_row + at < params.first_written {
        return previous(at);
    }
    var row = find(at);
    if !row.is_valid {
        return Out();
    }
#if conversion != "code"
    if pages[row.page].encoding == CODES {
        row = Row(pages[row.page].dictionary, code(row), true);
    }
#endif
    return converted(row);
}

#if out.nullable
fn valid(at: u32) -> bool {
    if params.first_row + at < params.first_written {
        return previous_valid(at);
    }
    return find(at).is_valid;
}
#endif
