provider "aws" {
  skip_metadata_api_check = true
}

# Without tags, the provider's first refresh turns null into {}. Nobody has edited anything then.
variable "tags" {
  type    = map(string)
  default = null
}

resource "aws_vpc" "main" {
  cidr_block = "10.9.0.0/16"
  tags       = var.tags
}

resource "aws_subnet" "private" {
  for_each          = { a = 1, b = 2 }
  vpc_id            = aws_vpc.main.id
  availability_zone = "eu-west-1${each.key}"
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 8, each.value)
}

output "vpc_id" { value = aws_vpc.main.id }
output "subnet_ids" { value = [for subnet in aws_subnet.private : subnet.id] }
