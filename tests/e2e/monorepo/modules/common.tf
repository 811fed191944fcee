# What every root module has. The test puts a copy in each folder.

variable "changes" {
  type    = set(string)
  default = ["create"]
}

module "journal" {
  source  = "../journal"
  stack   = basename(path.cwd)
  changes = var.changes
}
