terraform {
  required_providers {
    test = { source = "acme/test" }
  }
}

provider "test" {
  host = "first"
}

provider "test" {
  alias = "second"
  host  = "second"
}

provider "test" {
  alias    = "by_region"
  for_each = toset(["east", "west"])
  host     = each.key
}

module "single" {
  source = "./service"
  name   = "single"

  providers = {
    test.mirror = test.second
  }
}

module "counted" {
  source     = "./service"
  count      = 2
  name       = "counted-${count.index}"
  upstream   = module.single.id
  depends_on = [module.single]

  providers = {
    test        = test.second
    test.mirror = test
  }
}

module "keyed" {
  source   = "./service/"
  for_each = { east = 1, west = 2 }
  name     = "keyed-${each.key}"
  upstream = module.counted[each.value - 1].id

  providers = {
    test        = test.by_region[each.key]
    test.mirror = test
  }
}

module "unused" {
  source = "./service/leaf"
  count  = 0
  name   = "never made"
}

output "ids" {
  value = [module.single, module.counted[*].id, { for key, it in module.keyed : key => it.id }, module.unused]
}

output "deep" {
  value = module.keyed["west"].leaf
}
