//! Generates the parser. `grammar` is a link, which `cargo package` replaces with its files.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=grammar/cue.lalrpop");
    lalrpop::Configuration::new()
        .set_out_dir(std::env::var("OUT_DIR")?)
        .emit_whitespace(false)
        .process_dir("grammar")
}
