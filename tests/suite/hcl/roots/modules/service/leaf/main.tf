terraform {
  required_providers {
    test = { source = "acme/test" }
  }
}

variable "name" {}

resource "test_object" "this" {
  name  = "${var.name}-leaf"
  value = trimspace(file("${path.module}/value.txt"))
}

output "place" {
  value = [path.module, path.root, terraform.workspace, toset([test_object.this.value])]
}
