//! Maps the protocol's methods, old and new, onto the server.

use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::resources::{self, Watcher};
use super::{Server, prompts, tools};

const INSTRUCTIONS: &str = "Guards the quota and budget that you share with other agents. Call check_admission before \
each sizeable task and before starting subagents, and finish_work after it. On block: save your work, stop, and tell your person the reason and \
retryAt. On warn: keep the work small. get_budget_status shows what is left. Only a person can loosen a limit.";

/// Bounds what one client can make the server poll.
const MOST_SUBSCRIPTIONS: usize = 64;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_completions()
            .enable_prompts()
            .enable_resources()
            .enable_resources_subscribe();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(&self, call: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        self.call(call, context).await
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Result<GetPromptResponse, ErrorData> {
        prompts::get(&request.name).map(Into::into)
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Result<CompleteResult, ErrorData> {
        self.complete_story(request).await.map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))
    }

    // The server logs to standard error and sends no log messages, so every level is met.
    #[allow(deprecated)]
    async fn set_level(&self, _: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(resources::list()))
    }

    async fn list_resource_templates(&self, _: Page, _: Context) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.read(&request.uri).await.map(Into::into)
    }

    // Revisions before 2026-07-28 subscribe to one resource at a time.
    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        if !resources::list().iter().any(|resource| resource.uri == request.uri) {
            // Nothing by that name ever changes, so there is nothing to watch.
            return Ok(());
        }
        let ended = self.subscriptions.add(&request.uri);
        let mut watcher = Watcher::start(self, vec![request.uri]).await;
        tokio::spawn(ended.run_until_cancelled_owned(async move {
            loop {
                for uri in watcher.next_changes().await {
                    context.peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await.ok();
                }
            }
        }));
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.supported_by(&self.get_info().capabilities);
        accepted.resource_subscriptions.iter_mut().for_each(|uris| uris.truncate(MOST_SUBSCRIPTIONS));
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut watcher =
            Watcher::start(self, context.accepted().resource_subscriptions.clone().unwrap_or_default()).await;
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.subscriptions.closed.cancelled() => return Ok(()),
                changed = watcher.next_changes() => for uri in changed {
                    context.sink().notify_resource_updated(uri).await.ok();
                },
            }
        }
    }
}
