//! Gives the shared library the name under which programs that link LightGBM's look for it.

fn main() {
    let target = |key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/lib_lightgbm.dylib");
    } else if target("FAMILY") == "unix" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,lib_lightgbm.so");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
