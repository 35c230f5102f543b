variable "project" { type = string }
variable "location" { type = string }
variable "rollout_kind_id" { type = string }
variable "unit_kind" { type = string }
variable "rollout_orchestration_strategy" { type = string }

variable "update_unit_kind_strategy" {
  type    = string
  default = null
}

variable "error_budget" {
  type    = object({ allowed_count = optional(number), allowed_percentage = optional(number) })
  default = null
}

variable "unit_filter" {
  type    = string
  default = null
}

variable "labels" {
  type    = map(string)
  default = null
}

variable "annotations" {
  type    = map(string)
  default = null
}

resource "google_saas_runtime_rollout_kind" "this" {
  provider = google-beta

  project                        = var.project
  location                       = var.location
  rollout_kind_id                = var.rollout_kind_id
  unit_kind                      = var.unit_kind
  rollout_orchestration_strategy = var.rollout_orchestration_strategy
  update_unit_kind_strategy      = var.update_unit_kind_strategy
  unit_filter                    = var.unit_filter
  labels                         = var.labels
  annotations                    = var.annotations

  dynamic "error_budget" {
    for_each = var.error_budget[*]
    content {
      allowed_count      = error_budget.value.allowed_count
      allowed_percentage = error_budget.value.allowed_percentage
    }
  }
}

output "name" { value = google_saas_runtime_rollout_kind.this.name }
output "uid" { value = google_saas_runtime_rollout_kind.this.uid }
output "etag" { value = lookup(google_saas_runtime_rollout_kind.this, "etag", null) } # 7.x has none
output "create_time" { value = google_saas_runtime_rollout_kind.this.create_time }
output "update_time" { value = google_saas_runtime_rollout_kind.this.update_time }
