export {
  plan,
  type PlannedCall,
  type PlannedModel,
  type PlannedReply,
  plannedReply,
  startPlannedModel,
} from './planned-model.ts';
export {
  type AgentSetup,
  type ConformanceAgent,
  type ConformanceOptions,
  conformanceSpec,
  type ConformanceTool,
  type ScenarioName,
} from './spec.ts';
