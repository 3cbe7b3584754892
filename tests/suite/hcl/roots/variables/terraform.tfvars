plain   = "from terraform.tfvars"
zones   = ["c", "a", "b", "a"]
kept    = null
cleared = null

services = {
  web     = { port = "80", public = "true", aliases = ["www", "home"], unused = 1 }
  "db-01" = { port = 5432, limits = { memory = "4G" } }
}
