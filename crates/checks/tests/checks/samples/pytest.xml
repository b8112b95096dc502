<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="1" skipped="2" tests="9" time="0.066" timestamp="2027-01-02T09:06:36.730825+00:00"><testcase classname="" name="tests.test_broken" file="tests/test_broken.py" time="0.000"><error message="collection failure">ImportError while importing test module '/project/tests/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_broken.py:1: in &lt;module&gt;
    from calc import nope
E   ImportError: cannot import name 'nope' from 'calc' (/project/calc.py)</error></testcase><testcase classname="" name="tests.test_later" file="tests/test_later.py" time="0.000"><skipped message="collection skipped">('/project/tests/test_later.py', 2, 'Skipped: x')</skipped></testcase><testcase classname="tests.test_calc" name="test_adds" file="tests/test_calc.py" line="2" time="0.000" /><testcase classname="tests.test_calc" name="test_wrong" file="tests/test_calc.py" line="3" time="0.000"><failure message="assert 3 == 4&#10; +  where 3 = add(1, 2)">tests/test_calc.py:6: in test_wrong
    assert add(1, 2) == 4
E   assert 3 == 4
E    +  where 3 = add(1, 2)</failure><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------
sum &lt;of&gt; parts

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.test_calc" name="test_text[a.b]" file="tests/test_calc.py" line="6" time="0.000" /><testcase classname="tests.test_calc" name="test_text[c::d]" file="tests/test_calc.py" line="6" time="0.000" /><testcase classname="tests.test_calc" name="test_expected" file="tests/test_calc.py" line="8" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="tests.test_calc" name="test_leaks" file="tests/test_calc.py" line="14" time="0.000"><error message="failed on teardown with &quot;OSError: teardown&quot;">tests/test_calc.py:14: in leaky
    raise OSError("teardown")
E   OSError: teardown</error><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.test_calc.TestGroup" name="test_inner" file="tests/test_calc.py" line="16" time="0.000" /></testsuite></testsuites>
