module: "ex.test/m"
language: version: "v0.16.0"
