output "suffix" {
  value = var.ports
}
