# Words for judging reports.
def count($event): (.counters // .totals)[$event].value;
def faults: count("page-faults");
def within($low; $high): . != null and . >= $low and . <= $high;
def near($value; $slack): within($value - $slack; $value + $slack);
def one(items): [items] | if length == 1 then .[0] else error("\(length) matches") end;
def thread($name): one(.threads[] | select(.name == $name));
def region($name): one(.regions[] | select(.name == $name));
def event($name): one(.events[] | select(.name == $name));
def warns($words): any(.warnings[]; contains($words));
def finals: map(select(.final));
def intervals_add_up:
  . as $report
  | [.totals | to_entries[] | select(.value.value)]
  | length > 0 and all(.key as $event | .value.value == ([$report.intervals[] | count($event)] | add));
# The share of samples whose stack has this function.
def share_under($function):
  . as $report
  | [.threads[].profile[]?] as $weights
  | ([$weights[] | select($report.stacks[.stack] | index($function)) | .value] | add // 0)
    / ([$weights[].value] | add);
