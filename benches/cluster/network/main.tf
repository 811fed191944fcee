# Thirty resources of the AWS provider. Each Stack of the benchmark gives them another name, since they share an account.
variable "name" { type = string }

provider "aws" {
  skip_metadata_api_check = true
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = var.name }
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_subnet" "main" {
  count      = 6
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, count.index)
}

resource "aws_route_table" "main" {
  count  = 2
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table_association" "main" {
  count          = 6
  subnet_id      = aws_subnet.main[count.index].id
  route_table_id = aws_route_table.main[count.index % 2].id
}

resource "aws_route" "out" {
  route_table_id         = aws_route_table.main[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_security_group" "main" {
  count  = 3
  name   = "${var.name}-${count.index}"
  vpc_id = aws_vpc.main.id
}

resource "aws_cloudwatch_log_group" "main" {
  count             = 5
  name              = "${var.name}-${count.index}"
  retention_in_days = 7
}

resource "aws_ssm_parameter" "main" {
  count = 5
  name  = "/${var.name}/subnet-${count.index}"
  type  = "String"
  value = aws_subnet.main[count.index].id
}

output "vpc" { value = aws_vpc.main.id }
