terraform {
  backend "s3" {
    bucket         = "states"
    region         = "eu-west-1"
    use_path_style = true
    use_lockfile   = true
  }
}

provider "aws" {
  region = "eu-west-1"

  default_tags {
    tags = { team = "platform" }
  }
}

variable "zones" {
  type    = list(string)
  default = ["a", "b"]
}

module "vpc" {
  source = "./vpc"
  cidr   = "10.0.0.0/16"
  zones  = formatlist("eu-west-1%s", var.zones)
}

module "firewall" {
  source = "./firewall"
  vpc_id = module.vpc.id
  ports  = { https = 443, ssh = "22" }
}

output "subnets" {
  value = module.vpc.subnets
}
