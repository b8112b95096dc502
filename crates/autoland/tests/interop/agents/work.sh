# What the scripted model has its agent run, whatever the step. The last line is the answer.
item=${AUTOLAND_ITEM:-}
echo "step: $AUTOLAND_STEP${item:+ $item}"
answer='{"status": "done", "subject": "", "summary": "As the item asks."}'
case $AUTOLAND_STEP in
plan)
  one='"description": "", "criteria": ["It gives its own name"], "files": []'
  a='{"id": "a", "title": "Add a", "depends_on": [], '$one'}'
  b='{"id": "b", "title": "Add b", "depends_on": ["a"], '$one'}'
  answer='{"summary": "Two parts.", "items": ['$b', '$a']}'
  ;;
red)
  mkdir -p tests
  if [ -f Cargo.toml ]; then
    echo "#[test] fn is_named() { assert_eq!(parts::$item::name(), \"$item\"); }" >"tests/$item.rs"
  else
    echo "[ -f src/$item ]" >"tests/$item.sh"
  fi
  ;;
green)
  if [ -f Cargo.toml ]; then
    echo "pub fn name() -> &'static str { \"$item\" }" >"src/$item.rs"
    cargo test --quiet --test "$item" >/dev/null 2>&1 && echo "its own run of the tests passed"
  else
    echo "$item" >"src/$item"
  fi
  ;;
review)
  answer='{"verdict": "pass", "summary": "It does what the item asks.", "findings": []}'
  git diff --name-only base
  (: >left-by-reviewer) 2>/dev/null || echo "the workspace is read-only"
  ;;
esac
echo "answer: $answer"
