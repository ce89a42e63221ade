//! Regions from Rust, with no crate and no link flag. Without the shim, they do nothing.
//!
//!     rustc -O examples/regions.rs && kpshim run -- ./regions
use std::ffi::CString;
use std::os::raw::{c_char, c_void};

type Mark = unsafe extern "C" fn(name: *const c_char);

extern "C" {
    fn dlsym(handle: *mut c_void, symbol: *const c_char) -> Option<Mark>;
}

/// Calls the shim's function if it is loaded. Around a hot loop, keep what `dlsym` gives.
fn mark(function: &str, name: &str) {
    let (function, name) = (CString::new(function).unwrap(), CString::new(name).unwrap());
    unsafe {
        if let Some(call) = dlsym(std::ptr::null_mut(), function.as_ptr()) {
            call(name.as_ptr());
        }
    }
}

fn region<T>(name: &str, work: impl FnOnce() -> T) -> T {
    mark("kpshim_region_begin", name);
    let result = work();
    mark("kpshim_region_end", name);
    result
}

fn main() {
    let data = region("fill", || vec![1u8; 16 << 20]);
    let sum: u64 = region("sum", || data.iter().map(|&byte| u64::from(byte)).sum());
    println!("{}", sum);
}
