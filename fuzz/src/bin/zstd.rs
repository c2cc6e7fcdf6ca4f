//! See [`arrowmetal_fuzz::zstd`].

#![no_main]

libfuzzer_sys::fuzz_target!(
    // The reader catches the panics of other crates' parsers, at which libFuzzer's hook would abort.
    init: drop(std::panic::take_hook()),
    |file: &[u8]| arrowmetal_fuzz::zstd(file)
);
