// The proleptic Gregorian calendar, for the signed days that any timestamp can reach. Years begin
// in March here, so that a leap day is the last, and are counted from an era long enough ago that
// nothing is negative. An era is the 400 years after which the calendar repeats.

const ERA_DAYS = 146097lu;
const ERA_MONTHS = 4800lu;
// From the first era's start to 1970, and to January of year 0.
const DAYS_BEFORE = ${2 ** 31 * 146097 + 719468}lu;
const MONTHS_BEFORE = ${2 ** 31 * 4800 - 2}lu;

// Within an era.
fn days_before_year(year: u32) -> u32 {
    return 365u * year + year / 4u - year / 100u;
}

// From days since 1970 to months since year 0.
fn month_of_day(days: u64) -> u64 {
    let era = (days + DAYS_BEFORE) / ERA_DAYS;
    let day = u32(days + DAYS_BEFORE - era * ERA_DAYS);
    let year = (day - day / 1460u + day / 36524u - day / 146096u) / 365u;
    // From March on, every five months have 153 days.
    let month = (5u * (day - days_before_year(year)) + 2u) / 153u;
    return era * ERA_MONTHS + u64(12u * year + month) - MONTHS_BEFORE;
}

fn first_day_of_month(months: u64) -> u64 {
    let era = (months + MONTHS_BEFORE) / ERA_MONTHS;
    let month = u32(months + MONTHS_BEFORE - era * ERA_MONTHS);
    return era * ERA_DAYS + u64(days_before_year(month / 12u) + (153u * (month % 12u) + 2u) / 5u) - DAYS_BEFORE;
}
