output "underscore" {
  value = test_object.from_json[*].id
}
