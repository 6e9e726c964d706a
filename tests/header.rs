//! `ucl.h` is what cbindgen makes of the source today.

use std::{env, fs, path::Path};

/// The files outside `src/ffi` that define types of the interface.
const TYPES: &[&str] = &["src/error.rs", "src/types.rs", "src/pool/stats.rs"];
const HEADER: &str = "include/uclmem/ucl.h";

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/ffi/mod.rs");
    let mut text = Vec::new();
    TYPES.iter().fold(builder, |builder, path| builder.with_src(Path::new(path))).generate().unwrap().write(&mut text);
    if env::var_os("UCL_WRITE_HEADER").is_some() {
        fs::write(HEADER, &text).unwrap();
    }
    assert!(fs::read(HEADER).unwrap() == text, "{HEADER} is stale: run UCL_WRITE_HEADER=1 cargo test --test header");
}
