output "hidden" {
  value = "main.tofu takes the place of this file"
}
