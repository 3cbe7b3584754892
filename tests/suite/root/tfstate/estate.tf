# An estate whose state tempts an import to declare more than this file does, or less.
terraform {
  required_providers {
    aws    = { source = "registry.terraform.io/hashicorp/aws" }
    random = { source = "registry.terraform.io/hashicorp/random" }
    time   = { source = "registry.terraform.io/hashicorp/time" }
  }
}

resource "aws_vpc" "main" {
  cidr_block         = "10.0.0.0/16"
  enable_dns_support = false
}

# The group records the rules below among its own attributes, and the name that the prefix led to.
resource "aws_security_group" "web" {
  name_prefix = "web-"
  vpc_id      = aws_vpc.main.id
}

resource "aws_security_group_rule" "port" {
  for_each          = { ssh = 22, https = 443 }
  type              = "ingress"
  security_group_id = aws_security_group.web.id
  protocol          = "tcp"
  from_port         = each.value
  to_port           = each.value
  cidr_blocks       = ["0.0.0.0/0"]
}

# Each rule is recorded with an empty ipv6_cidr_block, which the provider refuses to be given.
resource "aws_default_network_acl" "main" {
  default_network_acl_id = aws_vpc.main.default_network_acl_id

  ingress {
    rule_no    = 100
    action     = "allow"
    protocol   = "6"
    from_port  = 443
    to_port    = 443
    cidr_block = "10.1.0.0/16"
  }

  egress {
    rule_no    = 100
    action     = "allow"
    protocol   = "-1"
    from_port  = 0
    to_port    = 0
    cidr_block = "10.2.0.0/16"
  }
}

resource "aws_lb_target_group" "dns" {
  name     = "dns"
  protocol = "UDP"
  port     = 53
  vpc_id   = aws_vpc.main.id

  health_check {
    protocol = "TCP"
    interval = 10
  }
}

# The role records this policy as a block of its own.
resource "aws_iam_role" "web" {
  name_prefix = "web-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "read" {
  name = "read"
  role = aws_iam_role.web.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }]
  })
}

resource "aws_kms_key" "main" {}

resource "aws_kms_key_policy" "main" {
  key_id = aws_kms_key.main.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "kms:*", Resource = "*", Principal = { AWS = "*" } }]
  })
}

resource "time_rotating" "monthly" {
  rotation_days = 30
}

resource "random_password" "db" {
  length  = 20
  special = false
  keepers = { until = time_rotating.monthly.rotation_rfc3339 }
}
