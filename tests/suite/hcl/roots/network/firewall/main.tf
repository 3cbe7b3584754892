variable "vpc_id" {}

variable "ports" {
  type = map(number)
}

resource "aws_security_group" "this" {
  name_prefix = "web-"
  vpc_id      = var.vpc_id

  dynamic "ingress" {
    for_each = var.ports
    content {
      description = ingress.key
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = ["10.0.0.0/8"]
    }
  }

  dynamic "egress" {
    for_each = []
    content {
      protocol  = "-1"
      from_port = 0
      to_port   = 0
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}
