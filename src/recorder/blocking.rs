//! Keeps waits for the disk off the threads that serve traffic.

/// Runs `job` on a thread that may block. The job runs to its end even if the returned future is dropped.
pub(crate) async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(job).await {
        Ok(output) => output,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // Only a runtime that is shutting down cancels a job, and it is about to drop this task as well.
        Err(_) => std::future::pending().await,
    }
}
