locals {
  rules = [{ port = 443, note = "tls" }, { port = "22", note = null }]
  none  = []

  # These names mean something else in CUE, or to the translation.
  let         = { if = 1, for = 2, _hidden = 3, "#def" = 4, "a-b" = 5, hcl = upper("x") }
  local       = local.let["a-b"] + local.let._hidden
  test_object = test_object.counted[0].id
}

resource "test_object" "counted" {
  count = length(local.rules)
  name  = "counted-${count.index}"
  value = count.index == 0 ? null : local.rules[count.index].port

  rule {
    port = 22
  }

  dynamic "rule" {
    for_each = local.rules
    content {
      port = rule.value.port
      note = rule.value.note
    }
  }

  dynamic "rule" {
    for_each = toset(["8080", "8443"])
    iterator = it
    content {
      port = it.key
      note = lookup(it, "value")
    }
  }
}

resource "test_object" "paired" {
  count = length(test_object.counted)
  name  = "paired-${count.index}"
  value = "${test_object.counted[count.index].id} ${test_object.counted[1 - count.index].id}"
  tags  = { all = join(",", test_object.counted[*].id), ports = join(",", sort(test_object.counted[0].rule[*].port)) }

  dynamic "rule" {
    for_each = local.none
    content {
      port = rule.value
    }
  }
}

resource "test_object" "chained" {
  for_each = { for index, it in test_object.paired : "n-${index}" => it }
  name     = "chained-${each.key}"
  value    = each.value.id
  settings = { number = "3", zone = null }
  extra    = { list = [1, "a"], nothing = null }
}

resource "test_object" "absent" {
  count = 0
  name  = "absent"
}

resource "test_object" "disabled" {
  name = "disabled"

  lifecycle {
    enabled = length(local.none) > 0
  }
}

resource "test_object" "named_later" {
  count      = "x-${test_object.counted[0].revision}" != "" ? 1 : 0
  name       = "named-later"
  depends_on = [test_object.disabled, test_object.chained]

  lifecycle {
    ignore_changes       = [tags["a/b"], value]
    replace_triggered_by = [test_object.counted[0].id, test_object.paired]

    precondition {
      condition     = length(local.rules) == 2
      error_message = "There must be two rules."
    }

    postcondition {
      condition     = try(self.id, "") == self.name
      error_message = "The id is ${self.id}."
    }
  }
}

data "test_object" "first" {
  id = test_object.counted[1].id
}

resource "terraform_data" "note" {
  input = data.test_object.first.value
}

check "reachable" {
  assert {
    condition     = data.test_object.first.value != ""
    error_message = "It has no value."
  }
}

output "names" {
  value = [local.let, local.local, local.test_object, [for local in [1] : local], [for in-it in [2] : { in = in-it }]]
}

output "fallbacks" {
  value = [one(test_object.absent[*].id), try(test_object.absent[0].id, "none"), test_object.disabled == null]
}

output "whole" {
  value = { for key, it in test_object.chained : key => it.settings }
}

output "note" {
  value = terraform_data.note.output
}

output "text" {
  value = <<-EOT
    "quoted" \ and """ ${provider::test::join("-", "a", 1)}
    %{for rule in local.rules~}
      port ${rule.port}%{if rule.note != null} (${rule.note})%{endif}
    %{endfor~}

    ${templatefile("${path.module}/list.tftpl", { ports = toset([3, 1, 2]) })}
  EOT
}

resource "terraform_data" "typed" {
  input            = { zones = toset(["b", "a"]), ports = tolist([1]), none = tostring(null) }
  triggers_replace = tomap({ id = test_object.counted[0].id })
}

output "typed" {
  value = [{ for key, zone in terraform_data.typed.output.zones : key => zone }, terraform_data.typed.output]
}
