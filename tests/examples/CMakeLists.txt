ringcheck_script_test(Examples examples_test.py Examples)
ringcheck_script_test(Rumur.CountsPaxosAlike examples_test.py Twins)
