locals {
  owner = "first"
}

resource "test_object" "base" {
  name  = "base"
  value = local.owner

  rule {
    port = 1
  }

  lifecycle {
    create_before_destroy = true
  }
}
