ringcheck_script_test(Formats.StoredFiles formats_test.py StoredFiles)
ringcheck_script_test(Formats.Reports formats_test.py Reports)
