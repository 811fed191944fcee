provider "aws" {
  skip_metadata_api_check = true
}

variable "subnet_ids" { type = list(string) }

variable "encrypted" {
  type    = bool
  default = false
}

resource "random_password" "main" {
  length  = 24
  special = false
}

resource "aws_db_subnet_group" "main" {
  name       = "shop"
  subnet_ids = var.subnet_ids
}

# Its latest_restorable_time moves between any two plans.
resource "aws_db_instance" "main" {
  identifier           = "shop"
  engine               = "postgres"
  engine_version       = "16.3"
  instance_class       = "db.t4g.micro"
  allocated_storage    = 20
  db_subnet_group_name = aws_db_subnet_group.main.name
  username             = "shop"
  password             = random_password.main.result
  skip_final_snapshot  = true
  storage_encrypted    = var.encrypted
}

output "storage" { value = aws_db_instance.main.storage_encrypted ? "encrypted" : "plain" }
