//! The engine's calls. Each try is a standalone activity that the server never retries: where a step
//! goes next, and with which prompt, is the engine's to say.

mod desk;
mod load;

use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use temporalio_client::ActivityExecutionStatus::{Canceled, Paused, Running};
use temporalio_client::errors::{
    ActivityInteractionError, ActivityResultError, StartActivityError,
};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_client::{
    ActivityDescribeOptions, ActivityExecutionInfoLike, ActivityIdReusePolicy,
    ActivityStartOptions, Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions,
    NamespacedClient, RetryOptions, TlsOptions, Url,
};
use temporalio_common::RetryPolicy;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::{PollerInfo, TaskQueue};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::runtime::Runtime;
use tokio::time::timeout;

use self::desk::Desk;
use crate::{Line, Posting, Server, Shift, Standing, VERSION};

const TO_ANSWER: Duration = Duration::from_secs(10);
/// A worker's poll lasts a minute, and the server lists it for five.
const LATELY: Duration = Duration::from_secs(90);

/// This and [`Returned`] keep their shape in every version, so that any two can tell that they differ.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sent {
    version: String,
    body: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Returned {
    Done { worker: String, body: String },
    Declined,
    Mismatched { worker: String, version: String },
}

/// What a heartbeat carries.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    /// Whether it still waits for a slot on its worker.
    is_waiting: bool,
    told: usize,
    lines: Vec<String>,
    trouble: Option<String>,
}

struct Temporal {
    client: Client,
    runtime: Runtime,
}

pub(crate) fn connect(server: &Server) -> Result<Box<dyn Line>> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let scheme = if server.tls.is_some() { "https" } else { "http" };
    let tls = server.tls.as_ref().map(|tls| {
        let own = tls.certificate.clone().map(|(certificate, key)| {
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()
        });
        let options = TlsOptions::builder().maybe_server_root_ca_cert(tls.authority.clone());
        options.maybe_client_tls_options(own).build()
    });
    let options = ConnectionOptions::new(Url::parse(&format!("{scheme}://{}", server.address))?)
        .identity(server.caller.clone())
        .maybe_tls_options(tls)
        .maybe_api_key(server.tls.as_ref().and_then(|tls| tls.api_key.clone()))
        .connect_timeout(TO_ANSWER)
        .dns_load_balancing(None)
        // The engine does its own waiting, which a person can interrupt.
        .retry_options(RetryOptions::builder().max_retries(3).build())
        .build();
    let connection = runtime.block_on(in_time(Connection::connect(options)))??;
    let client = Client::new(connection, ClientOptions::new(server.namespace.clone()).build())?;
    Ok(Box::new(Temporal { client, runtime }))
}

async fn in_time<T>(call: impl Future<Output = T>) -> Result<T> {
    timeout(TO_ANSWER, call).await.map_err(|_| anyhow!("it does not answer"))
}

fn complaint(status: &Status) -> anyhow::Error {
    anyhow!("{} ({:?})", status.message(), status.code())
}

impl From<Returned> for Standing {
    fn from(returned: Returned) -> Self {
        match returned {
            Returned::Done { worker, body } => Self::Done { worker, body },
            Returned::Declined => Self::Declined,
            Returned::Mismatched { worker, version } => Self::Mismatched { worker, version },
        }
    }
}

async fn standing(client: &Client, id: &str) -> Result<Standing> {
    let options =
        ActivityDescribeOptions::builder().include_heartbeat_details(true).include_outcome(true);
    let activity = client.get_activity_handle(Desk::step, id, None);
    let described = match in_time(activity.describe(options.build())).await? {
        Err(ActivityInteractionError::NotFound(_)) => return Ok(Standing::Unknown),
        Err(ActivityInteractionError::Rpc(status)) => return Err(complaint(&status)),
        described => described?,
    };
    if let Some(Ok(returned)) = described.outcome().await? {
        return Ok(returned.into());
    }
    // The client's own accessor for this, in 1.1.2, gives a name only when that is empty.
    let worker =
        Some(described.raw_info().last_worker_identity.clone()).filter(|it| !it.is_empty());
    let progress = described.heartbeat_details::<Progress>().await?.filter(|it| !it.is_waiting);
    Ok(match (described.status(), worker, progress) {
        (Running | Paused, Some(worker), Some(Progress { told, lines, trouble, .. })) => {
            Standing::Running { worker, told, lines, trouble }
        }
        (Running | Paused, ..) => Standing::Queued,
        (Canceled, worker, progress) => Standing::Cancelled { worker: progress.and(worker) },
        (_, Some(worker), progress) => Standing::Lost { worker, has_begun: progress.is_some() },
        (_, None, _) => Standing::Unclaimed,
    })
}

impl Line for Temporal {
    fn post(&self, posting: &Posting) -> Result<()> {
        let Posting { id, queue, body, queue_time, patience, time_limit } = *posting;
        let options = ActivityStartOptions::with_start_to_close_timeout(queue, id, time_limit)
            .schedule_to_start_timeout(queue_time)
            .heartbeat_timeout(patience)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate);
        let sent = Sent { version: VERSION.to_owned(), body: body.to_owned() };
        let start = self.client.start_activity(Desk::step, sent, options.build());
        match self.runtime.block_on(in_time(start))? {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => Ok(()),
            Err(StartActivityError::Rpc(status)) => Err(complaint(&status)),
            Err(error) => Err(error.into()),
        }
    }

    fn wait(&self, id: &str, time: Duration) -> Result<Standing> {
        self.runtime.block_on(async {
            let activity = self.client.get_activity_handle(Desk::step, id, None);
            match timeout(time, activity.result()).await {
                Ok(Ok(returned)) => Ok(returned.into()),
                Ok(Err(ActivityResultError::Rpc(status))) => Err(complaint(&status)),
                _ => standing(&self.client, id).await,
            }
        })
    }

    fn cancel(&self, id: &str) -> Result<()> {
        let activity = self.client.get_activity_handle(Desk::step, id, None);
        match self.runtime.block_on(in_time(activity.cancel(Default::default())))? {
            Ok(()) | Err(ActivityInteractionError::NotFound(_)) => Ok(()),
            // It has ended, or has been asked to.
            Err(ActivityInteractionError::Rpc(status))
                if status.code() == Code::FailedPrecondition =>
            {
                Ok(())
            }
            Err(error) => Err(error.into()),
        }
    }

    fn roll(&self, queue: &str) -> Result<Vec<String>> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let mut client = self.client.clone();
        let described =
            self.runtime.block_on(in_time(client.describe_task_queue(request.into_request())))?;
        let is_recent = |poller: &PollerInfo| {
            let seen = poller.last_access_time.and_then(|time| SystemTime::try_from(time).ok());
            seen.is_some_and(|seen| seen.elapsed().unwrap_or_default() < LATELY)
        };
        let pollers = described.map_err(|status| complaint(&status))?.into_inner().pollers;
        Ok(pollers.into_iter().filter(is_recent).map(|poller| poller.identity).collect())
    }

    fn serve(&self, shift: Shift) -> Result<()> {
        self.runtime.block_on(desk::serve(&self.client, shift))
    }
}
