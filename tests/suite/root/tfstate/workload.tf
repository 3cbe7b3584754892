terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

resource "kubernetes_deployment_v1" "dns" {
  wait_for_rollout = false
  metadata {
    name = "dns"
  }
  spec {
    selector {
      match_labels = { app = "dns" }
    }
    template {
      metadata {
        labels = { app = "dns" }
      }
      spec {
        container {
          name  = "dns"
          image = "dns:1"
          port {
            container_port = 53
            protocol       = "UDP"
          }
        }
      }
    }
  }
}

# OpenTofu marks one entry inside an attribute that is sensitive as a whole.
resource "kubernetes_secret_v1" "dns" {
  metadata {
    name = "dns"
  }
  data = { user = "dns", token = sensitive("a-secret-token") }
}

resource "kubernetes_service_v1" "dns" {
  metadata {
    name = "dns"
  }
  spec {
    selector = { app = "dns" }
    port {
      port     = 53
      protocol = "UDP"
    }
  }
}
