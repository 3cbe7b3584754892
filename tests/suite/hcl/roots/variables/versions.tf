terraform {
  required_providers {
    test = { source = "acme/test" }
  }
}
