variable "cidr" {}

variable "zones" {
  type = list(string)
}

variable "tenancy" {
  type    = string
  default = null
}

resource "aws_vpc" "this" {
  cidr_block       = var.cidr
  instance_tenancy = var.tenancy
}

resource "aws_subnet" "private" {
  count             = length(var.zones)
  vpc_id            = aws_vpc.this.id
  cidr_block        = cidrsubnet(var.cidr, 8, count.index)
  availability_zone = element(var.zones, count.index)
  tags              = { Name = format("private-%02d", count.index) }
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.this.id

  timeouts {
    create = "5m"
  }
}

resource "aws_route_table_association" "private" {
  count          = length(aws_subnet.private)
  subnet_id      = element(aws_subnet.private[*].id, count.index)
  route_table_id = aws_route_table.private.id
}

output "id" {
  value = aws_vpc.this.id
}

output "subnets" {
  value = compact(aws_subnet.private[*].id)
}
