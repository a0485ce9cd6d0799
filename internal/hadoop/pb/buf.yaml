version: v2
lint:
  use: [BASIC]
  except: [PACKAGE_DIRECTORY_MATCH, ENUM_FIRST_VALUE_ZERO] # the numbers are Hadoop's
