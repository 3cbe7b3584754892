# Every shape of address, provider, mark and output that a state can have.
terraform {
  required_providers {
    null   = { source = "registry.terraform.io/hashicorp/null" }
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}

variable "token" {
  default   = "a-secret-token"
  sensitive = true
}

locals {
  regions = toset(["eu-west", "us.east"])
}

provider "null" {
  alias = "us-west"
}

provider "null" {
  alias    = "by_region"
  for_each = local.regions
}

resource "random_password" "db" {
  length  = 12
  keepers = sensitive(null)
}

resource "null_resource" "counted" {
  count    = 2
  provider = null.us-west
  triggers = { open = "plain", hidden = var.token, password = random_password.db.result }
  lifecycle {
    create_before_destroy = true
  }
}

resource "null_resource" "regional" {
  for_each   = { for region in local.regions : region => region }
  provider   = null.by_region[each.key]
  depends_on = [module.keyed]
}

resource "terraform_data" "any" {
  input = { token = var.token, sizes = [1, 2.5] }
}

data "null_data_source" "read" {
  inputs = { id = null_resource.counted[0].id }
}

module "keyed" {
  source   = "./part"
  for_each = toset(["blue", "module", "data", "null_resource", "a.b \"c\" $${d}"])
}

module "counted-too" {
  source = "./part"
  count  = 1
}

module "own" {
  source = "./own"
}

output "list" { value = tolist(null_resource.counted[*].id) }
output "set" { value = local.regions }
output "map" { value = tomap({ a = 1 }) }
output "with-dash" { value = { ids = null_resource.counted[*].id, none = tostring(null), empty = tolist([]) } }
output "password" {
  value     = random_password.db.result
  sensitive = true
}
