terraform {
  required_providers {
    test = {
      source                = "acme/test"
      version               = ">= 1.0"
      configuration_aliases = [test.mirror]
    }
  }
}

variable "name" {
  type = string
}

variable "upstream" {
  type    = string
  default = null
}

resource "test_object" "this" {
  name  = var.name
  value = var.upstream
}

resource "test_object" "mirror" {
  provider = test.mirror
  name     = "${var.name}-mirror"
}

module "leaf" {
  source = "./leaf"
  name   = test_object.this.id
}

output "id" {
  value      = test_object.this.id
  depends_on = [test_object.mirror]

  precondition {
    condition     = test_object.this.revision > 0
    error_message = "It has no revision."
  }
}

output "leaf" {
  value = module.leaf
}
