//! The settings in the environment, read once.

use crate::error::{Name, Result, failures};
use std::sync::LazyLock;

failures! {
    #[derive(Clone)]
    enum SettingError {
        #[error("{name} is {value:?}; expected {expected}")]
        Wrong { name: Name, value: String, expected: Name } => NoBackend,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendChoice {
    Cuda,
    Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Bytes(usize),
    /// Of the device's memory.
    Percent(f64),
    Unlimited,
}

impl Size {
    pub fn of(self, device_bytes: usize) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => (device_bytes as f64 * percent / 100.0) as usize,
            Self::Unlimited => usize::MAX,
        }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(out, "{bytes}"),
            Self::Percent(percent) => write!(out, "{percent}%"),
            Self::Unlimited => out.write_str("none"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub backend: Option<BackendChoice>,
    pub threads: Option<usize>,
    pub pooling_off: bool,
    pub idle_cap: Option<Size>,
    pub device_limit: Option<Size>,
    pub leak_report: bool,
    pub check: bool,
    pub override_off: bool,
    pub report: bool,
}

struct Variable {
    name: &'static str,
    expected: &'static str,
    apply: fn(&mut Settings, &str) -> Option<()>,
    show: fn(&Settings) -> String,
}

const SWITCH: &str = "on or off";
const SIZE: &str = "a size such as 4096, 64K, 1.5G, 50% or none";

const VARIABLES: [Variable; 9] = [
    Variable {
        name: "UCL_BACKEND",
        expected: "cuda, cpu or auto",
        apply: |s, v| backend(v).map(|b| s.backend = Some(b)),
        show: |s| or(s.backend.map(|b| format!("{b:?}").to_lowercase()), "auto"),
    },
    Variable {
        name: "UCL_NUM_THREADS",
        expected: "a number from 1 up",
        apply: |s, v| count(v).map(|n| s.threads = Some(n)),
        show: |s| or(s.threads, "auto (every allowed core)"),
    },
    Variable {
        name: "UCL_POOL",
        expected: SWITCH,
        apply: |s, v| switch(v).map(|on| s.pooling_off = !on),
        show: |s| on_or_off(!s.pooling_off),
    },
    Variable {
        name: "UCL_POOL_IDLE_CAP",
        expected: SIZE,
        apply: |s, v| size(v).map(|n| s.idle_cap = Some(n)),
        show: |s| or(s.idle_cap, "auto (the smaller of 512M and 1/128 of the device)"),
    },
    Variable {
        name: "UCL_POOL_LIMIT",
        expected: SIZE,
        apply: |s, v| size(v).map(|n| s.device_limit = Some(n)),
        show: |s| or(s.device_limit, "none"),
    },
    Variable {
        name: "UCL_LEAK_REPORT",
        expected: SWITCH,
        apply: |s, v| switch(v).map(|on| s.leak_report = on),
        show: |s| on_or_off(s.leak_report),
    },
    Variable {
        name: "UCL_CHECK",
        expected: SWITCH,
        apply: |s, v| switch(v).map(|on| s.check = on),
        show: |s| on_or_off(s.check),
    },
    Variable {
        name: "UCL_OVERRIDE",
        expected: SWITCH,
        apply: |s, v| switch(v).map(|on| s.override_off = !on),
        show: |s| on_or_off(!s.override_off),
    },
    Variable {
        name: "UCL_REPORT",
        expected: SWITCH,
        apply: |s, v| switch(v).map(|on| s.report = on),
        show: |s| on_or_off(s.report),
    },
];

fn or(value: Option<impl ToString>, default: &str) -> String {
    value.map_or(default.into(), |value| value.to_string())
}

fn on_or_off(on: bool) -> String {
    if on { "on" } else { "off" }.into()
}

fn backend(text: &str) -> Option<BackendChoice> {
    match text {
        "cuda" => Some(BackendChoice::Cuda),
        "cpu" => Some(BackendChoice::Cpu),
        _ => None,
    }
}

fn count(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&count| count > 0)
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn size(text: &str) -> Option<Size> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let number = digits.parse::<f64>().ok();
    let shift = match unit.trim_start() {
        "none" | "unlimited" if digits.is_empty() => return Some(Size::Unlimited),
        "%" => return number.filter(|&percent| percent <= 100.0).map(Size::Percent),
        // A fraction alone may be meant as a share of the device.
        "" | "b" if digits.contains('.') => return None,
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return None,
    };
    Some(number? * (1u64 << shift) as f64)
        .filter(|&bytes| bytes <= usize::MAX as f64)
        .map(|bytes| Size::Bytes(bytes as usize))
}

/// compute-sanitizer sets this for its program.
pub const COMPUTE_SANITIZER_VARIABLE: &str = "NV_SANITIZER_INJECTION_PORT_BASE";

/// Whether compute-sanitizer, Valgrind's memcheck or AddressSanitizer is watching. A pool would hide bugs from them.
fn is_under_checker(lookup: impl Fn(&str) -> Option<String>) -> bool {
    lookup(COMPUTE_SANITIZER_VARIABLE).is_some()
        || lookup("LD_PRELOAD").is_some_and(|libraries| libraries.contains("vgpreload_memcheck"))
        // SAFETY: the name ends in NUL, and the result is only compared.
        || !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__asan_init".as_ptr()) }.is_null()
}

impl Settings {
    fn parse(lookup: impl Fn(&str) -> Option<String>) -> std::result::Result<Self, SettingError> {
        // OMP_NUM_THREADS is another library's: it may list nested levels, and a bad value is not ours to refuse.
        let threads = lookup("OMP_NUM_THREADS").and_then(|list| count(list.split(',').next()?.trim()));
        let mut settings = Self { threads, pooling_off: is_under_checker(&lookup), ..Self::default() };
        for Variable { name, expected, apply, .. } in VARIABLES {
            let value = lookup(name).unwrap_or_default();
            let text = value.trim().to_lowercase();
            if !text.is_empty() && text != "auto" {
                apply(&mut settings, &text).ok_or(SettingError::Wrong { name, value, expected })?;
            }
        }
        settings.pooling_off |= settings.check;
        settings.leak_report |= settings.check;
        Ok(settings)
    }

    pub fn describe(&self) -> impl Iterator<Item = String> {
        VARIABLES.iter().map(|variable| format!("{}: {}", variable.name, (variable.show)(self)))
    }
}

#[inline]
pub fn settings() -> Result<&'static Settings> {
    static SETTINGS: LazyLock<std::result::Result<Settings, SettingError>> =
        LazyLock::new(|| Settings::parse(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned())));
    SETTINGS.as_ref().map_err(|cause| cause.clone().into())
}

#[inline]
pub fn is_checking() -> bool {
    settings().is_ok_and(|settings| settings.check)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Settings> {
        Ok(Settings::parse(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))?)
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        let settings = parse(&[("UCL_BACKEND", " CPU "), ("UCL_POOL", "Off"), ("UCL_POOL_LIMIT", "3 GiB\r")]).unwrap();
        assert_eq!(settings.backend, Some(BackendChoice::Cpu));
        assert!(settings.pooling_off);
        assert_eq!(settings.device_limit, Some(Size::Bytes(3 << 30)));
    }

    #[test]
    fn sizes_may_be_fractions_shares_or_none() {
        let sizes = [("1.5G", 3 << 29), (".5 kib", 512), ("50%", 500), ("12.5 %", 125), ("None", usize::MAX), ("0", 0)];
        for (text, bytes) in sizes {
            let size = parse(&[("UCL_POOL_LIMIT", text)]).unwrap().device_limit.unwrap();
            assert_eq!((size.of(1000), super::size(&size.to_string())), (bytes, Some(size)), "{text}");
        }
        for text in ["0.5", "101%", "1.2.3G", "G", "-1", "5none", "1,5G"] {
            assert!(parse(&[("UCL_POOL_LIMIT", text)]).is_err(), "{text}");
        }
    }

    #[test]
    fn a_wrong_value_is_named() {
        for (name, value) in [("UCL_BACKEND", "gpu"), ("UCL_NUM_THREADS", "0"), ("UCL_POOL_IDLE_CAP", "99999999999T")] {
            let error = parse(&[(name, value)]).unwrap_err();
            assert!(error.to_string().contains(name) && error.to_string().contains(value), "{error:?}");
        }
    }

    #[test]
    fn openmp_is_the_fallback_for_threads() {
        assert_eq!(parse(&[("OMP_NUM_THREADS", "4,2")]).unwrap().threads, Some(4));
        assert_eq!(parse(&[("OMP_NUM_THREADS", "4"), ("UCL_NUM_THREADS", "3")]).unwrap().threads, Some(3));
        assert_eq!(parse(&[("OMP_NUM_THREADS", "many")]).unwrap().threads, None);
    }
}
