//! Puts requests and settings in the engine's terms.

use std::time::Duration;

use lsphook_engine::ids::{EnvironmentId, HookId};
use lsphook_engine::input::{HookCall, HookKind, Settings, ShellCommand, ToolCall};
use lsphook_model::event::{Call, EventKind, Shell};

use super::Mode;
use super::configuration::Configuration;
use super::wire::HookRequest;
use lsphook_workspace::config::Config;

/// A command with one of these words may run one of ours.
const OUR_COMMANDS: [&str; 2] = ["lsphook", "apply_patch"];

const MOST_PARALLEL_CHECKS: usize = 4;

pub fn settings(config: &Config, mode: Mode) -> Settings {
    let policy = &config.policy;
    Settings {
        caps: policy.caps(),
        end_of_turn_only: policy.end_of_turn_only,
        stop_check: policy.stop_check,
        stop_for_lint: policy.stop_for_lint,
        write_budget: policy.write_budget,
        read_budget: policy.read_budget,
        works_ahead: mode == Mode::Broker,
        parallel_checks: parallel_checks(),
    }
}

/// Most checks use several cores themselves, so more than a few at once gain nothing.
pub fn parallel_checks() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_PARALLEL_CHECKS))
}

pub fn budget(request: &HookRequest, config: &Config) -> Duration {
    request.patience.unwrap_or(config.policy.budget_for(&request.event.kind))
}

pub fn hook(
    id: HookId,
    request: &HookRequest,
    environment: EnvironmentId,
    configuration: &Configuration,
    is_muted: bool,
) -> HookCall {
    let config = configuration.config();
    let kind = match &request.event.kind {
        EventKind::Start(start) => HookKind::Start(start.clone()),
        EventKind::Before(call) => HookKind::Before(tool_call(call, config)),
        EventKind::After(call) => HookKind::After(tool_call(call, config)),
        EventKind::BatchEnd => HookKind::BatchEnd,
        EventKind::Poll => HookKind::Poll,
        EventKind::Stop(stop) => HookKind::Stop(stop.clone()),
        EventKind::End => HookKind::End,
    };
    HookCall {
        id,
        context: request.event.context.clone(),
        folder: request.event.folder.canonical(),
        environment,
        kind,
        budget: budget(request, config),
        spent: request.spent,
        from_command: request.from_command,
        is_patient: request.patience.is_some(),
        is_muted,
        command_path: request.command_path.clone(),
        elsewhere: request.elsewhere.clone(),
        problems: configuration.problems(),
    }
}

fn tool_call(call: &Call, config: &Config) -> ToolCall {
    let command = |Shell { command, background }: &Shell| {
        ShellCommand::new(
            command,
            *background,
            OUR_COMMANDS.iter().any(|word| command.contains(word)),
        )
    };
    // Only a patch names several files, and a patch can say that it moves one.
    let unmoved =
        call.writes.iter().filter(|write| write.moved_from.is_none() && call.writes.len() > 1);
    ToolCall {
        id: call.id.clone(),
        replaces: call.replaces.clone(),
        writes: call
            .writes
            .iter()
            .flat_map(|write| write.moved_from.iter().chain([&write.path]))
            .cloned()
            .collect(),
        adds: unmoved.map(|write| write.path.clone()).collect(),
        sources: call.files().filter(|file| config.is_source(file)).cloned().collect(),
        has_reads: !call.reads.is_empty(),
        reconfigures: call.files().any(|file| config.is_manifest(file)),
        command: call.shell.as_ref().map(command),
        batch_follows: call.batch_follows,
        shown: call.shown.clone(),
    }
}
