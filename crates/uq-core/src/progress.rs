/// How far a long job has got. A callback that receives it may stop the job, which then returns the
/// best that it has found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// What is being done, in a few words.
    pub stage: &'static str,
    /// The steps of this stage that are done.
    pub done: usize,
    /// The most steps that this stage may take. It often ends sooner.
    pub most: usize,
}
