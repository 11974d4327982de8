ringcheck_script_test(Clients.Python python_test.py)
ringcheck_script_test(Clients.BadInput bad_input_test.py)
ringcheck_script_test(Clients.Faults faults_test.py)
