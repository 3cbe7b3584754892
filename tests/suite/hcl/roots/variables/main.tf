variable "plain" {}

variable "port" {
  type    = number
  default = "8080"
}

variable "zones" {
  type = set(string)
}

variable "kept" {
  type     = string
  default  = "the default"
  nullable = false
}

variable "cleared" {
  type    = string
  default = "the default"
}

variable "services" {
  type = map(object({
    port    = number
    public  = optional(bool, false)
    aliases = optional(set(string), [])
    limits = optional(object({
      cpu    = optional(number, 0.5)
      memory = optional(string)
    }), {})
  }))

  validation {
    condition     = alltrue([for it in var.services : it.port != var.port])
    error_message = "A service may not take port ${var.port}."
  }
}

variable "mixed" {
  type    = list(any)
  default = [1, "two", true]
}

variable "pair" {
  type    = tuple([string, number])
  default = [1, "2"]
}

variable "token" {
  type      = string
  sensitive = true
  default   = "a token for tests"
}

resource "test_object" "service" {
  for_each = var.services
  name     = each.key
  value    = each.value.port
  secret   = var.token
  tags     = { public = each.value.public, memory = each.value.limits.memory }
}

output "all" {
  value = [var.plain, var.port, var.zones, var.kept, var.cleared, var.services, var.mixed, var.pair]
}

output "keys_of_a_set" {
  value = { for key, zone in var.zones : key => upper(zone) }
}

output "token" {
  value     = "${var.token}!"
  sensitive = true
}
