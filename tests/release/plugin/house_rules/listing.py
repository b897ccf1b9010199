"""A listing of what the facts say, with each attribute that the first release gave them."""

from xlalint.analysis.facts import Pass
from xlalint.findings import Level
from xlalint.rule import Report, rule

FLAGS = {
    "reads": "pending launched_by discarded repeated_by ends_timer",
    "barriers": """launches previous missed may_launch dispatches builds_on_previous ends_set_up
        callers_known followers needed awaited timed""",
    "timers": """work pending in_flight launched_by dropped earlier cold loops is_micro sets_up
        saves fetches root shown is_limit is_rate first_sample_ignored step""",
    "loops": """unrolled in_network at_top_level own_barrier trains inner_barrier inner_training
        unsure blurred waits uploads places_network runs_network backpropagates draws carries
        collects read outer has_barrier takes_steps""",
}
COUNTERS = {
    "reads": "made_at",
    "barriers": "made_at next_work",
    "timers": "began",
    "loops": "began first_work",
}


@rule("XLA905", "listing", Level.NOTE)
def check(facts):
    assert facts.uses_xla and all(reason for _, reason in facts.silences)
    for kind, names in FLAGS.items():
        for fact in getattr(facts, kind):
            place = fact.stop.clock if kind == "timers" else fact.place
            assert all(getattr(fact, name) >= 0 for name in COUNTERS[kind].split())
            assert all(isinstance(one, Pass) and one.first_work >= 0 for one in place.passes)
            found = [name for name in names.split() if getattr(fact, name)]
            found += [guard.varies.name for guard in place.guards]
            found += ["in_root" for call in place.calls if call.is_root]
            found += ["in_network" for drop in getattr(fact, "dropped", ()) if drop.in_network]
            yield Report(place.site, " ".join([f"{kind}:", *found]), "", "")
