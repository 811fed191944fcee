data "terraform_remote_state" "database" {
  backend = "s3"
  config = {
    bucket                  = "states"
    key                     = "database.tfstate"
    use_path_style          = true
    skip_metadata_api_check = true
  }
}

locals {
  retention = data.terraform_remote_state.database.outputs.storage == "encrypted" ? 30 : 7
}
