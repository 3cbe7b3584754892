terraform {
  required_providers {
    shipa = {
      source  = "acme/test"
      version = "1.0.0"
    }
  }
}

provider "shipa" {
  host  = "http://127.0.0.1:80"
  token = "a token for tests"
}

resource "shipa_framework" "payments" {
  framework {
    name                 = "payments"
    provisioner          = "kubernetes"
    kubernetes_namespace = ""

    resources {
      general {
        router = "istio"

        setup {
          public  = false
          default = "false"
        }

        app_quota {
          limit = "7"
        }

        network_policy {
          disable_app_policies = "true"

          ingress {
            policy_mode = "allow-custom-rules-only"

            dynamic "custom_rules" {
              for_each = { web = [80, 443], metrics = [9100] }
              content {
                id           = custom_rules.key
                allowed_apps = ["gateway"]

                dynamic "ports" {
                  for_each = custom_rules.value
                  content {
                    port     = ports.value
                    protocol = custom_rules.key == "web" ? "TCP" : null
                  }
                }
              }
            }
          }

          egress {}
        }
      }
    }
  }
}

output "limit" {
  value = shipa_framework.payments.framework[0].resources[0].general[0].app_quota[0].limit
}
