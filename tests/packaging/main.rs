//! What Terrace ships for Helm, Argo CD and Prometheus, under their own programs where those can be had.
#![cfg(test)]

mod alerts;
mod argocd;
mod chart;
mod combinations;
mod goldens;
mod notifier;
mod programs;
mod reasons;
mod values;
