//! Generates the plugin protocol's messages from `proto/`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["calls.proto", "schema.proto"], ["proto"])?;
    prost_build::Config::new()
        // Values, private data and diagnostics may all hold secrets.
        .skip_debug(["."])
        .btree_map(["."])
        // These are decoded later, and until then share the response's buffer.
        .bytes(["Block.attributes", "NestedAttributes.attributes"])
        .compile_fds(files)?;
    Ok(())
}
