locals {
  owner = "overridden"
}

resource "test_object" "base" {
  tags = { added = true }

  rule {
    port = 2
  }

  lifecycle {
    ignore_changes = all
  }
}
